#!/bin/sh
# A PreToolUse hook for Claude Code: it has the tool-gate pack judge each call. Needs jq.
# Where the decider fails, the user is asked. The project's own .env must not choose who judges, hence the cd.
cd / || exit 2
verdict=$(jq -c '{tool: .tool_name, input: .tool_input, project: .cwd}' | jevex decide tool-gate | jq -r .answers.verdict.choice)
jq -cn --arg verdict "${verdict:-ask}" \
    '{hookSpecificOutput: {hookEventName: "PreToolUse", permissionDecision: $verdict, permissionDecisionReason: "jevex tool-gate"}}'
