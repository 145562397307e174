"""The forecaster: seasons found in the context, features, a transformer, and the model that users load.

Saved weights mean something only beside the features they were trained on. A change to what this folder computes
therefore needs a new config field whose default keeps today's behaviour.
"""
