"""Medications and clinical concepts out of text."""
