<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="{{ results.suite }}">
{%- for (totals, runs) in results.arms.iter().zip(arms.iter()) %}
<testsuite name="{{ results.suite }} on {{ totals.arm }}" tests="{{ runs.len() }}" failures="{{ totals.scored - totals.passed }}" errors="{{ totals.provider_failures }}">
{%- for scored in runs %}
<testcase classname="{{ results.suite }} on {{ totals.arm }}" name="{{ scored.title() }}{% if results.repeat > 1 %} (run {{ scored.run.repeat }}){% endif %}"
{%- if let Some(seconds) = scored.run.seconds %} time="{{ "{:.3}"|format(seconds) }}"{% endif %}>
{%- if let Some(element) = scored.element() %}
<{{ element }} type="{{ scored.verdict.words() }}" message="{{ scored.faults.join("; ") }}">Request: {{ scored.run.request() }}
Response: {{ scored.run.summary.response }}
Trace: {{ scored.run.trace }}</{{ element }}>
{%- endif %}
</testcase>
{%- endfor %}
</testsuite>
{%- endfor %}
</testsuites>
