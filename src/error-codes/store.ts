export type StoreErrorCode =
  | 'backup_damaged'
  | 'backup_newer'
  | 'engine_stopping'
  | 'home_damaged'
  | 'home_in_use'
  | 'not_a_backup'
  | 'not_a_home'
  | 'store_damaged'
  | 'store_exists'
  | 'store_failed'
  | 'store_format_newer'
  | 'store_unreadable'
  | 'value_changed';
