"""One HTML page on a fitted model: what it saves, how it errs and how stable it is."""
