"""Looking after memories with no model: what needs a look, missing evidence, and changes to several at once."""
