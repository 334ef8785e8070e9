"""Model servers: finding one, and speaking its protocol."""
