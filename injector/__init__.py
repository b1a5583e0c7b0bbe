"""Turn an episode into a labelled fork: inject an error or locate one, and gather the evidence."""
