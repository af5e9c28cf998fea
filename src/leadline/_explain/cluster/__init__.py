"""Tables that live in Spark: sampled, explained and counted where they are."""
