"""The one tree type: its conditions, how rows are routed and how conditions are worded."""
