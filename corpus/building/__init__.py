"""Building a corpus: the plan, the shards, where they run, and the card."""
