blueprint:
  name: "edge-face: notify a phone"
  description: Sends a notification, with the visit's image, when someone arrives at a camera.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    visit_entity:
      name: Visit
      description: The camera's Visit event.
      selector:
        entity:
          filter: {integration: mqtt, domain: event}
    image_entity:
      name: Visit image
      description: The camera's Visit image, which needs `edge-face run --mqtt-images`.
      default: ""
      selector:
        entity:
          filter: {integration: mqtt, domain: image}
    notify_action:
      name: Phone
      description: The phone's notification action, such as `notify.mobile_app_pixel_9`.
      selector:
        text:
    event_types:
      name: Notify about
      default: [recognized, unknown]
      selector:
        select:
          multiple: true
          options:
            - {label: Enrolled people, value: recognized}
            - {label: Strangers, value: unknown}
            - {label: People who were not seen well enough, value: inconclusive}
            - {label: Photos and screens, value: spoof}

mode: parallel
max: 100

triggers:
  - trigger: state
    entity_id: !input visit_entity

variables:
  image_entity: !input image_entity
  event_types: !input event_types
  visit: "{{ dict(trigger.to_state.attributes) if trigger.to_state else {} }}"

conditions:
  - "{{ visit.get('event_type') in event_types }}"
  # The entity returns to its previous event when Home Assistant starts or reconnects.
  - "{{ trigger.from_state is not none and trigger.from_state.state != 'unavailable' }}"
  # A change of the entity's name or icon is no event.
  - >-
    {{ trigger.from_state.attributes.get('visit_id') != visit.get('visit_id')
       or trigger.from_state.attributes.get('event_type') != visit.event_type }}

actions:
  - action: !input notify_action
    data:
      title: "Camera: {{ visit.camera }}"
      message: >-
        {% if visit.event_type == 'recognized' %}{{ visit.name or 'An enrolled person' }} is here.
        {% elif visit.event_type == 'unknown' %}A stranger is here.
        {% elif visit.event_type == 'spoof' %}A photo or screen is in view.
        {% else %}Someone was here, but was not seen well enough.
        {% endif %}
      data: >-
        {{ dict(
          {'image': state_attr(image_entity, 'entity_picture')} if image_entity else {},
          tag='edge-face-' ~ visit.visit_id, ttl=0, priority='high') }}
