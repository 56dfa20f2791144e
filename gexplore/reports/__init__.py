"""A finished campaign in the formats that other programs read."""
