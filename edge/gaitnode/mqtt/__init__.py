"""MQTT itself: the broker, the connection, the topics and the discovery payload."""
