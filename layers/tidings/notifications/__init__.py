"""Requests, their deliveries, receipts and history."""
