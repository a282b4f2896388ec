blueprint:
  name: "gaitnode: was this Alice?"
  description: Sends a notification that links to the review, when the hub has a guess for walks that it could not name.
  domain: automation
  input:
    review:
      name: The hub's To review sensor
      default: sensor.gait_hub_to_review
      selector:
        entity:
          filter:
            - integration: mqtt
              domain: sensor
    address:
      name: Address of the review
      description: What a tap on the notification opens.
      selector:
        text:
          type: url
    notifier:
      name: Notify action
      description: Such as notify.mobile_app_my_phone.
      default: notify.notify
      selector:
        text:
    pause:
      name: Least time between two questions
      default:
        hours: 1
      selector:
        duration:

mode: single
max_exceeded: silent
triggers:
  - trigger: state
    entity_id: !input review
    attribute: group
variables:
  address: !input address
  walk: "{{ {'guess': trigger.to_state.attributes.get('guess'), 'room': trigger.to_state.attributes.get('room')} }}"
conditions:
  # Only a group that has just been seen: not an older one that an answer uncovers, nor the same one after a restart.
  - condition: template
    value_template: >
      {% set seen = as_datetime(trigger.to_state.attributes.get('time') or 0) %}
      {{ walk.guess is not none and trigger.from_state is not none and trigger.from_state.state != 'unavailable'
         and (now() - seen).total_seconds() < 120 }}
actions:
  - action: !input notifier
    data:
      title: "Was this {{ walk.guess }}?"
      message: "Someone walked by ({{ walk.room }}). Answer at {{ address }}"
      data:
        tag: gaitnode-review
        url: "{{ address }}" # iOS
        clickAction: "{{ address }}" # Android
  - delay: !input pause
