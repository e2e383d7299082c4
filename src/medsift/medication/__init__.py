"""The rule engine, and what a medication means: dosage, codes, reconciliation and standards."""
