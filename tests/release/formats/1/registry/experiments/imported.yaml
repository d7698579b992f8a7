version: 1
why: Plain predictions with a claim.
imported: true
