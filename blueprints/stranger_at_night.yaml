blueprint:
  name: "gaitnode: a stranger at night"
  description: Runs when the hub reports a stranger between two times of day. Some strangers are missed.
  domain: automation
  input:
    stranger:
      name: The hub's Stranger event
      default: event.gait_hub_stranger
      selector:
        entity:
          filter:
            - integration: mqtt
              domain: event
    after:
      name: From
      default: "23:00:00"
      selector:
        time:
    before:
      name: Until
      default: "06:00:00"
      selector:
        time:
    actions:
      name: Actions
      description: "`{{ room }}` is where the stranger was, and `{{ walks }}` how many of their walks were seen."
      selector:
        action:

triggers:
  - trigger: state
    entity_id: !input stranger
    not_from: [unavailable]
    not_to: [unavailable, unknown]
variables:
  room: "{{ trigger.to_state.attributes.get('room') }}"
  walks: "{{ trigger.to_state.attributes.get('walks') }}"
conditions:
  # Home Assistant restores the last event when it starts.
  - condition: template
    value_template: "{{ (now() - as_datetime(trigger.to_state.state)).total_seconds() < 60 }}"
  - condition: time
    after: !input after
    before: !input before
actions: !input actions
