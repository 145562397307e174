"""The Structural prior: seasons, trends, noise and events, seen through a realistic output."""
