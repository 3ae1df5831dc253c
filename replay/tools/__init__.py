"""Looking into recordings: comparing, explaining and exporting them."""
