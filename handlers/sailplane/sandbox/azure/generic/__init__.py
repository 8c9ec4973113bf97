"""Resources of every type that has no model here, and what is known of particular types."""
