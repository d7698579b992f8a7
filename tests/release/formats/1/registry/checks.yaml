waivers:
  - {rule: judge-order-bias, scope: judged, reason: The judge is tiny.}
