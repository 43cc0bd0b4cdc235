"""The files that monitoring tools write, and what their readers share."""
