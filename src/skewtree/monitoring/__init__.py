"""Whether new rows still resemble those that a model was fitted on, and turn out as it expects."""
