// A page around the hook that the manual shows.
import { useAgentChat } from 'manual';
import { createRoot } from 'react-dom/client';

function Chat() {
  const address = new URLSearchParams(location.hash.slice(1));
  const chat = useAgentChat(address.get('chat'), address.get('token'));
  const send = (form) => chat.sendMessage({ text: form.get('text') });
  const decide = ({ approval: { id } }, approved) => chat.addToolApprovalResponse({ id, approved });
  globalThis.messages = chat.messages;
  return (
    <main data-status={chat.status}>
      {chat.messages.flatMap(({ id, parts }) =>
        parts.map((part, index) => (
          <div key={`${id} ${index}`}>
            {part.type !== 'step-start' && <p>{part.text ?? `${part.toolName} ${part.state}`}</p>}
            {part.state === 'approval-requested' && (
              <button type="button" onClick={() => decide(part, true)}>
                Approve
              </button>
            )}
          </div>
        )),
      )}
      <form action={(form) => void send(form)}>
        <input name="text" aria-label="Message" />
      </form>
      <button type="button" onClick={chat.stop}>
        Stop
      </button>
    </main>
  );
}

createRoot(document.body.appendChild(document.createElement('div'))).render(<Chat />);
