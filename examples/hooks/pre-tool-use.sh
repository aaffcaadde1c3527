#!/bin/sh
# A PreToolUse hook for Claude Code: it has the tool-gate pack judge each call. Needs jq.
# It can only add a question or a refusal, and grants nothing. Any exit status but 2 would let the call go on.
set -e
trap '[ $? -eq 0 ] || { echo "The jevex gate failed. Check that jq is installed." >&2; exit 2; }' EXIT

# The project's own .env must not choose who judges.
cd /
call=$(jq -c '{tool: .tool_name, input: .tool_input, project: .cwd}')
verdict=$(printf %s "$call" | jevex decide tool-gate | jq -r .answers.verdict.choice)
case $verdict in
    allow) exit 0 ;;
    deny) ;;
    # Also where the decider has failed.
    *) verdict=ask ;;
esac
jq -cn --arg verdict "$verdict" \
    '{hookSpecificOutput: {hookEventName: "PreToolUse", permissionDecision: $verdict, permissionDecisionReason: "jevex tool-gate"}}'
