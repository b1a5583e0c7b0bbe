"""Where a step pointed on its screen, and drawing that."""
