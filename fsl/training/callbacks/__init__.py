"""Callbacks that Lightning lacks. Each works in any Trainer."""
