"""Looking through any DATA: its traces, attempts and seeds as rows, and all that is known of one."""
