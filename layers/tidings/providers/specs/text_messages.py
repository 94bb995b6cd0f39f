"""What the SMS providers' specs share."""

from tidings.providers.spec import Grant

NUMBER = r"\+[1-9][0-9]{4,14}|[0-9]{3,8}"
SENDER_ID = r"(?=.*[A-Za-z])[A-Za-z0-9][A-Za-z0-9 &._+-]{0,10}"
SMS_SENDER = 'a number such as "+12025550100", a short code or a sender id of up to 11 characters'

# Given no sender, AWS picks one from the account, so there is no resource to name.
SEND_TEXT = Grant(("sms-voice:SendTextMessage",))
