export type KrlErrorCode =
  | 'bad_value'
  | 'limit_exceeded'
  | 'not_a_function'
  | 'not_an_action'
  | 'not_provided'
  | 'not_shared'
  | 'runtime_error'
  | 'too_complex'
  | 'undefined_name'
  | 'unknown_member'
  | 'unknown_module'
  | 'used_before_set';
