"""What the analyser knows of each language that Snowball can stem, and how it tells them apart."""
