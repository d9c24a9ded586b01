"""Channels, and the rules for when and whether a notification is delivered to each."""

from lowtide.delivery.channels import Channel, Webhook
from lowtide.delivery.delivery_state import Delivery, Progress, Queue

__all__ = ["Channel", "Delivery", "Progress", "Queue", "Webhook"]
