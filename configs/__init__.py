"""Presets that ship in the wheel."""
