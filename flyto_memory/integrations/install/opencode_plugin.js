// Written by flyto-memory install opencode, which replaces this file. It hands OpenCode's events to our hook.
import { spawn } from "node:child_process"

const COMMAND = []
const EVENTS = {}

// The user's copy of this plugin and a project's are loaded side by side, and one is enough.
const served = (globalThis[Symbol.for("flyto-memory")] ??= new Set())

// Resolves to the hook's answer. Whatever goes wrong, OpenCode carries on without one.
function hook(cwd, name, session, fields = {}) {
  return new Promise((resolve) => {
    if (!(name in EVENTS)) return resolve({})
    if (EVENTS[name] && !new RegExp(`^(?:${EVENTS[name]})$`).test(fields.tool_name)) return resolve({})
    const options = { cwd, stdio: ["pipe", "pipe", "ignore"], timeout: 30_000, windowsHide: true }
    const child = spawn(COMMAND[0], COMMAND.slice(1), options)
    let reply = ""
    child.on("error", () => resolve({}))
    child.stdin.on("error", () => {})
    child.stdout.on("data", (chunk) => (reply += chunk))
    child.on("close", () => {
      try {
        const { hookSpecificOutput, systemMessage } = JSON.parse(reply)
        resolve({ ...hookSpecificOutput, systemMessage })
      } catch {
        resolve({})
      }
    })
    child.stdin.end(JSON.stringify({ hook_event_name: name, session_id: session, cwd, ...fields }))
  }).catch(() => ({}))
}

// What capture needs of a message, in the shape of `opencode export`. Tools' output stays out.
function spoken({ info, parts }) {
  const brief = ({ type, text, synthetic, ignored, tool, callID, state }) =>
    type === "text"
      ? { type, text, synthetic, ignored }
      : { type, tool, callID, state: { status: state?.status, input: { command: state?.input?.command } } }
  const kept = parts.filter((part) => part.type === "text" || part.type === "tool")
  return { info: { role: info.role, summary: info.summary === true }, parts: kept.map(brief) }
}

export const FlytoMemory = async ({ client, directory }) => {
  if (served.has(directory)) return {}
  served.add(directory)
  const toast = async (message) => client.tui.showToast({ body: { message, variant: "info" } })
  async function send(...event) {
    const answer = await hook(directory, ...event)
    if (answer.systemMessage) toast(answer.systemMessage).catch(() => {})
    return answer
  }
  const sessions = new Map()
  const pending = new Set()

  // A system prompt is not part of the history, so each run of OpenCode asks for a session's block anew.
  function open(id) {
    if (!sessions.has(id)) {
      const start = async () => {
        const isChild = Boolean((await client.session.get({ path: { id } }).catch(() => ({}))).data?.parentID)
        const answer = await send(isChild ? "SubagentStart" : "SessionStart", id, { source: "resume" })
        return { isChild, block: answer.additionalContext }
      }
      sessions.set(id, start())
    }
    return sessions.get(id)
  }

  async function report(name, id) {
    const session = await sessions.get(id)
    if (!session) return
    // A subagent's prompts are not the user's words.
    const read = session.isChild ? {} : await client.session.messages({ path: { id } }).catch(() => ({}))
    session.messages = read.data?.map(spoken) ?? session.messages
    await send(name, id, { messages: session.messages })
  }

  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const block = sessionID && (await open(sessionID)).block
      if (block) system.push(block)
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      await open(sessionID)
      const prompt = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n")
      const text = prompt && (await send("UserPromptSubmit", sessionID, { prompt })).additionalContext
      if (!text) return
      // Parts are kept in the order of their ids.
      parts.push({ id: `${parts.at(-1).id}m`, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const answer = await send("PreToolUse", sessionID, { tool_name: tool, tool_input: args, tool_use_id: callID })
      if (answer.permissionDecision === "deny") throw new Error(answer.permissionDecisionReason)
    },
    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      if (typeof result?.output !== "string") return
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID }
      const response = { output: result.output, metadata: { exit: result.metadata?.exit } }
      const text = (await send("PostToolUse", sessionID, { ...call, tool_response: response })).additionalContext
      if (text) result.output += `\n\n${text}`
    },
    "experimental.session.compacting": ({ sessionID }) => report("PreCompact", sessionID),
    event: async ({ event }) => {
      if (event.type !== "session.idle") return
      const work = report("Stop", event.properties.sessionID).finally(() => pending.delete(work))
      pending.add(work)
    },
    dispose: async () => {
      served.delete(directory)
      await Promise.allSettled(pending)
      for (const [id, opening] of sessions) {
        const { isChild, messages } = await opening
        if (!isChild) await send("SessionEnd", id, { messages })
      }
    },
  }
}
