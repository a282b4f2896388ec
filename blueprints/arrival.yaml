blueprint:
  name: "gaitnode: someone came home"
  description: Runs when the hub sees a person arrive. Set a camera's directions with `gaitlab fleet camera` first.
  domain: automation
  input:
    people:
      name: People
      selector:
        entity:
          multiple: true
          filter:
            - integration: mqtt
              domain: device_tracker
    actions:
      name: Actions
      description: "`{{ person }}` is their name."
      selector:
        action:

mode: queued
triggers:
  - trigger: state
    entity_id: !input people
    attribute: arrived
variables:
  person: "{{ trigger.to_state.name }}"
conditions:
  # Not when the hub or Home Assistant starts, nor when an answer in the review shows an arrival hours later.
  - condition: template
    value_template: >
      {{ trigger.from_state is not none and trigger.from_state.state != 'unavailable'
         and (now() - as_datetime(trigger.to_state.attributes.get('arrived') or 0)).total_seconds() < 120 }}
actions: !input actions
