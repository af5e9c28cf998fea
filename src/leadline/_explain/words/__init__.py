"""The words that decide each class, over a corpus."""
