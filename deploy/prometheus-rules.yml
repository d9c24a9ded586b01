# Alerting rules for Lowtide's /metrics. docs/reference/operations.md says what to do about each.
groups:
  - name: lowtide
    rules:
      - alert: LowtideDown
        expr: absent(lowtide_actor_up)
        for: 2m
        labels: {severity: page}
        annotations: {summary: No gateway is giving metrics.}
      - alert: LowtideActorDown
        expr: max by (actor) (lowtide_actor_up) == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.actor }} is not at work."}
      - alert: LowtideLagging
        expr: max by (actor) (lowtide_lag_seconds) > 30 or max by (actor) (lowtide_log_entries_waiting) > 1000
        for: 5m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.actor }} is falling behind its input."}
      - alert: LowtideSlowDelivery
        expr: histogram_quantile(0.5, max by (le) (rate(lowtide_change_to_delivery_seconds_bucket[15m]))) > 60
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Half of all notifications take over a minute to deliver.}
      - alert: LowtideStalePrices
        # For the default intervals, 2 and 24 hours.
        expr: >-
          (max by (shop) (lowtide_oldest_price_seconds{tier="hot"}) > 3 * 3600
          or max by (shop) (lowtide_oldest_price_seconds{tier="tracked"}) > 30 * 3600)
          unless max by (shop) (lowtide_shop_paused) == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Prices at {{ $labels.shop }} are older than promised."}
      - alert: LowtideBudgetShort
        expr: max by (shop) (lowtide_interval_stretch) > 1.2
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "The limit at {{ $labels.shop }} cannot meet the promised intervals."}
      - alert: LowtideBackingOff
        expr: max by (shop) (lowtide_backoff_share) < 0.25
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.shop }} keeps pushing back."}
      - alert: LowtideFailing
        expr: >-
          max by (shop) (lowtide_failing_products)
          / sum by (shop) (max by (shop, tier) (lowtide_products{tier!="untracked"})) > 0.2
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "Over a fifth of tracked products at {{ $labels.shop }} give no price."}
      - alert: LowtideBreakerTripped
        expr: max by (shop) (lowtide_breaker_tripped) == 1
        labels: {severity: warning}
        annotations: {summary: "Price changes at {{ $labels.shop }} are stopped."}
      - alert: LowtideRecordsSetAside
        expr: delta(lowtide_set_aside_records[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: An actor could not process a record.}
      - alert: LowtideChoresFailing
        expr: max by (actor) (lowtide_failing_chores) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Timed work of {{ $labels.actor }} keeps failing."}
