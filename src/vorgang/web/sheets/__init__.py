"""A sheet is the fields of a form, made from an event type's schema. Public forms and the inbox share them."""
