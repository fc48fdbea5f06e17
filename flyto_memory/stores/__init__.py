"""The stores, their options, and the look-up of a project's or a namespace's folder."""
