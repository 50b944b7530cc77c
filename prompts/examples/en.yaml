# Worked examples for pmp_wl_fs and pmp_wg_fs. Model-written and model-labelled.
- text: Only ninety minutes on hold this time. They really do spoil us.
  reflection:
    summary: The words sound grateful, but the speaker seems to resent the wait.
    implicature: The service is bad, and has been even worse before.
    presuppositions: Nobody thinks ninety minutes a short time to wait on the phone.
    intent: A customer wants to mock the company and win sympathy.
    polarity: Positive on the surface and negative underneath.
    pretence: The speaker plays a pampered, thankful customer.
    meaning: It says that they are treated well, and means that they are neglected.
    rationale: The first analysis holds. Praise for something so plainly bad cannot be meant.
  sarcastic: true
- text: Wow, they mended the boiler the same afternoon. Did not expect that!
  reflection:
    summary: The speaker is surprised, and the exclamation might be mockery.
    implicature: Repairs usually take longer.
    presuppositions: The boiler was broken, and a quick repair is welcome.
    intent: A tenant wants to share a pleasant surprise.
    polarity: Positive, both on the surface and underneath.
    pretence: None, as the delight suits the event.
    meaning: It means what it says.
    rationale: The suspicion of mockery should go. Strong feeling about a good outcome is sincere.
  sarcastic: false
