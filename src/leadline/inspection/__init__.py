"""Looking inside networks, and at how any model behaves beyond its data."""
