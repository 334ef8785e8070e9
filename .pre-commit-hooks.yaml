- id: accents
  name: Portuguese accents
  description: Restores the accents that are certain, and stops the commit for those that need a decision.
  entry: arreio accents --skip-unreadable
  language: python
  files: (?i)\.(md|markdown|mdx|rst|txt|po|json|arb)$
  require_serial: true
