"""How close synthetic series are to real ones, in figures and pictures."""
