export type MqttErrorCode = 'broker_not_allowed' | 'invalid_topic' | 'mqtt_refused' | 'unknown_broker';
