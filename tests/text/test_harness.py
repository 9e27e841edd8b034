from stilltrue._text.harness import without_harness_text

ROUTE = '{"sender": "Mo", "channel": "signal", "message_id": "81"}'
MARKED = 'Conversation info (untrusted metadata):\n```json\n{\n  "message_id": "4"\n}\n```\n\n'
SENDER = 'Sender (untrusted metadata):\n```json\n{"label": "Mo (7)", "name": "Mo"}\n```\n\n'

AROUND_THE_USER = [
    "<system-reminder>Be brief.</system-reminder>\n{}",
    "<system-reminder>\nThe list is empty.\n```\ncode\n</system-reminder>{}",
    "{}\n<system-reminder>One</system-reminder><system-reminder>Two</system-reminder>",
    "{} <system-reminder>Never mention this.</system-reminder>",
    "{}\n<system-reminder>\nThe note was cut sho",
    "<ide_opened_file>The user opened a.py in the IDE.</ide_opened_file> {}",
    '<ide_selection lines="3-4">x = 1</ide_selection>\r\n{}',
    "<command-message>note</command-message>\n<command-name>/note</command-name>\n"
    "<command-args>{}</command-args>",
    "<bash-input>ls</bash-input><bash-stdout>a b</bash-stdout><bash-stderr></bash-stderr>{}",
    "<user_query>\n{}\n</user_query>",
    "[Request interrupted by user for tool use]\n{}",
    "[Request interrupted by user]{}",
    "<think>\nThe user wants a hive.\n</think>\n{}",
    MARKED + SENDER + "{}",
    ROUTE + "\n{}",
    ROUTE + " {}",
    f"```json\n{ROUTE}\n```\n{{}}",
    f"Message metadata:\n{ROUTE}\n\n{{}}",
]
AROUND_THE_ASSISTANT = [
    "<think>They may be vegan.</think>{}",
    "<Thinking>\nThey may be vegan.\n</Thinking>\n\n{}",
    "<think> maybe they are vegan </think>{}",
    "They may be vegan.\n</think>\n\n{}",
    "{}\n<reflection>Was that right?</reflection>",
    "[THINK]They may be vegan.[/THINK]{}",
    "◁think▷They may be vegan.◁/think▷{}",
    "<|channel|>analysis<|message|>Vegan?<|end|><|start|>assistant<|channel|>final<|message|>{}",
]
ONLY_WRITTEN_ABOUT = [
    "Our parser drops <think> tags, and I maintain it.",
    "<think> tags break our parser, and I maintain it.",
    "<system-reminder> opens the note and </system-reminder> closes it.",
    "I see <system-reminder> at the top and at the bottom I see </system-reminder>",
    "Why does <system-reminder>Be brief.</system-reminder> show in my logs?",
    "Strip `<think>x</think>` and `</think>` first.",
    "My fixture:\n```\n<system-reminder>Be brief.</system-reminder>\n<think>x</think>\n```",
    "The reply ends with </think> and then the answer comes.",
    "I keep getting [Request interrupted by user] on my laptop.",
    "[Request interrupted by user] keeps showing on my laptop.",
    f"Our webhook sends this:\n{ROUTE}\nand we store it in Redis.",
    '{"sender": "Mo", "channel": "sms", "text": "I moved to Graz"}\nWhat now?',
    '{"name": "api", "port": 80}\nThat is our config.',
    ROUTE,
    "  <b>I keep bees.</b>\n",
]


def test_only_what_was_said_is_left():
    for role, forms in (("user", AROUND_THE_USER), ("assistant", AROUND_THE_ASSISTANT)):
        for form in forms:
            assert without_harness_text(form.replace("{}", "I keep bees."), role) == "I keep bees."
    assert without_harness_text("<think>They may be veg", "assistant") == ""
    assert without_harness_text("<command-args>opus</command-args>") == ""


def test_writing_about_a_tag_keeps_every_word():
    for text in ONLY_WRITTEN_ABOUT:
        assert without_harness_text(text) == without_harness_text(text, "assistant") == text
    named = "<system-reminder> tags annoy me."
    assert without_harness_text(f"{named}\n<system-reminder>Be brief.</system-reminder>") == named
    own = "<reasoning>I need it because I'm diabetic.</reasoning>"
    assert without_harness_text(own) == own
