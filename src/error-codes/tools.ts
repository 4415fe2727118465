export type ToolErrorCode =
  | 'pico_timeout'
  | 'insufficient_scope'
  | 'invalid_arguments'
  | 'not_exposed'
  | 'session_required'
  | 'unknown_session'
  | 'unknown_tool'
  | 'wait_timeout'
  | 'cancelled'
  | 'wrong_session';
