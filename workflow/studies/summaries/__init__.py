"""Tables, plots and provenance, for any study."""
