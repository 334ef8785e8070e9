- id: accents
  name: Portuguese accents
  description: Restores the accents that are certain, and stops the commit for those that need a decision.
  entry: arreio accents
  language: python
  files: (?i)\.(md|markdown|txt)$
  require_serial: true
