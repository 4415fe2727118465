export type UiErrorCode = 'no_screen' | 'screen_silent' | 'unknown_view';
