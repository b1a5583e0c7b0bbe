"""Other tools' logs, read as runs. Start at log_folder.py."""
