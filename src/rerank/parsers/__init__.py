"""Parsers, which propose trees and score them."""
