// The words that mean something to `find` beside what they spell. A hyphen joins two words.

const TEXT_ROLES = "textbox searchbox combobox spinbutton";
const CHOICE_ROLES = "option radio checkbox menuitem menuitemradio menuitemcheckbox";
const PRESSED_ROLES = "button link tab menuitem treeitem generic listitem";

/**
 * The roles that each kind of element has, best first. Those after the bar only pass for it.
 * @type {Record<string, string>}
 */
export const KINDS = {
  button: "button | link menuitem tab generic menu",
  icon: "button img link generic menu tab",
  link: "link | button menuitem tab generic",
  field: `${TEXT_ROLES} | listbox`,
  box: `${TEXT_ROLES} checkbox listbox`,
  checkbox: "checkbox switch menuitemcheckbox",
  toggle: "switch checkbox button",
  radio: "radio menuitemradio",
  dropdown: "combobox listbox menu | button generic",
  menu: "menu menuitem combobox | button generic link navigation",
  list: "listbox list combobox table grid tree | link",
  option: `${CHOICE_ROLES} | button link`,
  menuitem: "menuitem menuitemcheckbox menuitemradio | link button option",
  tab: "tab | link button radio generic",
  section: "region group tabpanel | button heading link tab",
  filter: "combobox listbox menu searchbox textbox checkbox | button link",
  item: "link listitem treeitem row option menuitem | text generic",
  slider: "slider",
  heading: "heading columnheader rowheader banner | link",
  image: "img",
  dialog: "dialog alertdialog",
  table: "table grid treegrid",
  row: "row listitem",
  cell: "cell gridcell rowheader | text",
  form: "form search",
  frame: "iframe",
};

/**
 * Verbs that only say to use an element, with the roles that they can be done to.
 * @type {[string, string][]}
 */
export const VERBS = [
  [
    "open show view see display visit go navigate switch jump manage",
    `${PRESSED_ROLES} menu combobox`,
  ],
  ["select choose pick", `${CHOICE_ROLES} combobox listbox tab`],
  [
    "tick untick check uncheck mark make toggle enable disable turnon turnoff",
    "checkbox switch radio menuitemcheckbox",
  ],
  ["enter type fill write set", `${TEXT_ROLES} slider`],
];

/**
 * @typedef {object} Language
 * @property {string} stop Words that say nothing.
 * @property {string} [pronoun] Says nothing in a query ("the red one"), but does in a name ("Task one").
 * @property {string} place What follows one of these says where the element is.
 * @property {string} [owner] What comes before one of these says where the element is.
 * @property {string} container After a place word, these only name the kind of place.
 * @property {string[]} ordinals The words for the last, the first, the second and so on.
 * @property {Record<string, string>} kinds The words for each of `KINDS`.
 */

/** @type {Record<string, Language>} */
export const LANGUAGES = {
  en: {
    stop: "a an the this that these those my our your its it is are be to and or with as which who has have says said saying reads labelled labeled named called titled containing about click press tap hit element please",
    pronoun: "one",
    place: "in inside within for of on at under below above beside near next-to by from per",
    owner: "s",
    container:
      "row line entry item card section area panel pane column list table page form group bar corner side",
    ordinals:
      "last,first 1st,second 2nd,third 3rd,fourth 4th,fifth 5th,sixth 6th,seventh 7th,eighth 8th,ninth 9th,tenth 10th".split(
        ",",
      ),
    kinds: {
      button: "button buttons btn",
      icon: "icon icon-button",
      link: "link links hyperlink anchor",
      field:
        "field fields input output textbox textfield textarea editor bar searchbox searchbar text-box text-field text-area text-input input-field input-box",
      box: "box",
      checkbox: "checkbox checkboxes tickbox check-box tick-box",
      toggle: "toggle switch toggle-button toggle-switch",
      radio: "radio radio-button radio-option",
      dropdown:
        "dropdown select combobox picker selector chooser switcher listbox multiselect multi-select drop-down combo-box select-box dropdown-menu dropdown-list",
      menu: "menu menu-button",
      list: "list",
      option: "option choice",
      menuitem: "menuitem menu-item menu-entry",
      tab: "tab",
      section: "section panel",
      filter: "filter",
      item: "item entry file",
      slider: "slider",
      heading: "heading headline header column-header column-heading",
      image: "image picture photo img",
      dialog: "dialog modal popup",
      table: "table",
      row: "row",
      cell: "cell",
      form: "form",
      frame: "frame iframe",
    },
  },
  de: {
    stop: "der die das den dem des ein eine einen einem und mit zum zur zu klicke klicken",
    place: "in im bei für von vom unter neben auf",
    container: "zeile spalte bereich abschnitt liste tabelle formular",
    ordinals: ["letzte letzten", "erste ersten", "zweite zweiten", "dritte dritten"],
    kinds: {
      button: "schaltfläche knopf taste",
      field: "eingabefeld textfeld feld eingabe",
      checkbox: "kontrollkästchen kästchen",
      dropdown: "auswahlliste auswahl",
      tab: "reiter registerkarte",
    },
  },
  fr: {
    stop: "le la les l un une et avec à au cliquer cliquez",
    place: "dans pour de du des d sous sur",
    container: "ligne colonne liste tableau formulaire",
    ordinals: ["dernier dernière", "premier première", "deuxième", "troisième"],
    kinds: {
      button: "bouton",
      link: "lien",
      field: "champ",
      checkbox: "case cocher",
      dropdown: "liste-déroulante menu-déroulant",
      tab: "onglet",
    },
  },
  es: {
    stop: "el la los las un una y con al haz clic",
    place: "en para de del bajo junto",
    container: "fila columna sección lista tabla formulario",
    ordinals: ["último última", "primer primero primera", "segundo segunda", "tercer tercera"],
    kinds: {
      button: "botón",
      link: "enlace",
      field: "campo cuadro",
      checkbox: "casilla",
      dropdown: "desplegable",
      tab: "pestaña",
    },
  },
  pt: {
    stop: "o os as um uma e com clique",
    place: "em no na para de do da",
    container: "linha coluna seção lista tabela formulário",
    ordinals: ["último última", "primeiro primeira", "segundo segunda", "terceiro terceira"],
    kinds: { button: "botão", field: "campo", box: "caixa", tab: "aba" },
  },
  it: {
    stop: "il lo la l i gli le un una e con clicca",
    place: "nel nella per di del della sotto",
    container: "riga colonna sezione elenco tabella modulo",
    ordinals: ["ultimo ultima", "primo prima", "secondo seconda", "terzo terza"],
    kinds: {
      button: "pulsante",
      link: "collegamento",
      field: "campo",
      box: "casella",
      tab: "scheda",
    },
  },
  ru: {
    stop: "и с нажми нажать нажмите",
    place: "в на для у под рядом",
    container: "строке столбце разделе списке таблице форме",
    ordinals: ["последняя последний", "первая первый", "вторая второй", "третья третий"],
    kinds: {
      button: "кнопка кнопку",
      link: "ссылка ссылку",
      field: "поле поле-ввода",
      checkbox: "флажок",
      dropdown: "выпадающий-список",
      menu: "меню",
      tab: "вкладка вкладку",
    },
  },
  zh: {
    stop: "点击 點擊 单击 请 請 这个 那个 在 中 里 上",
    place: "",
    owner: "的",
    container: "行 一行 那一行 所在行 列 旁边",
    ordinals: ["最后一个 最後一個", "第一个 第一個", "第二个 第二個", "第三个 第三個"],
    kinds: {
      button: "按钮 按鈕",
      icon: "图标 圖示",
      link: "链接 連結",
      field: "输入框 輸入框 文本框 字段 欄位 栏",
      box: "框",
      checkbox: "复选框 勾选框 核取方塊",
      radio: "单选框 单选按钮",
      dropdown: "下拉框 下拉菜单 下拉列表 下拉選單",
      menu: "菜单 選單",
      option: "选项 選項",
      tab: "标签页 选项卡 分頁",
    },
  },
  ja: {
    stop: "を が は に へ で と する して ください クリック 押す",
    place: "",
    owner: "の",
    container: "行 列 横 隣",
    ordinals: ["最後", "最初"],
    kinds: {
      button: "ボタン",
      icon: "アイコン",
      link: "リンク",
      field: "入力欄 入力フィールド テキストボックス フィールド 欄",
      box: "ボックス",
      checkbox: "チェックボックス",
      radio: "ラジオボタン",
      dropdown: "ドロップダウン プルダウン セレクトボックス",
      menu: "メニュー",
      tab: "タブ",
    },
  },
  ko: {
    stop: "클릭",
    place: "",
    container: "행 행의",
    ordinals: ["마지막", "첫-번째", "두-번째", "세-번째"],
    kinds: {
      button: "버튼 버튼을",
      link: "링크 링크를",
      field: "입력란 입력창 필드",
      checkbox: "체크박스",
      dropdown: "드롭다운",
      menu: "메뉴",
      tab: "탭",
    },
  },
  th: {
    stop: "คลิก กด",
    place: "ใน ของ สำหรับ",
    container: "แถว",
    ordinals: [],
    kinds: { button: "ปุ่ม", link: "ลิงก์", box: "ช่อง", menu: "เมนู", tab: "แท็บ" },
  },
};

/** Two words that a page may write as one. */
export const COMPOUNDS =
  "log-in log-on log-out log-off sign-in sign-out sign-up check-out turn-on turn-off e-mail";

/** The words of a row can stand for each other. */
export const SYNONYMS = [
  "login signin logon log-in sign-in log-on",
  "logout signout logoff log-out sign-out log-off",
  "signup register sign-up create-account create-an-account",
  "delete remove trash bin erase",
  "close dismiss × ✕ ✖",
  "search lookup look-up magnifier",
  "ok okay",
  "accept agree",
  "reject decline deny refuse",
  "edit modify change pencil",
  "add new create plus + insert",
  "next › » → >",
  "previous prev ‹ « ← <",
  "settings preferences gear cog",
  "config configuration",
  "cart basket trolley",
  "email e-mail mail",
  "phone telephone tel",
  "password passphrase pwd",
  "username user-name",
  "surname lastname last-name family-name",
  "forename firstname first-name given-name",
  "zip postcode postal",
  "quantity qty",
  "hamburger ☰",
  "dots ellipsis kebab ⋮",
  "upload attach choose-file",
  "refresh reload",
  "favorite favourite",
  "color colour",
  "license licence",
  "notifications notification bell",
  "repo repository",
  "docs documentation",
  "info information",
  "admin administration",
  "nav navigation navbar",
  "dialog modal popup",
  "run execute",
  "stop interrupt halt",
  "open show expand toggle",
];

/** The commonest commands in English, and then in other languages. */
export const TRANSLATIONS = [
  "search such suche suchen rechercher recherche buscar pesquisar cerca поиск 搜索 搜尋 検索 검색",
  "save speichern enregistrer guardar salvar salva сохранить 保存 儲存 저장",
  "cancel abbrechen annuler cancelar annulla отмена 取消 キャンセル 취소",
  "delete löschen supprimer eliminar excluir elimina удалить 删除 刪除 削除 삭제",
  "edit bearbeiten modifier editar modifica редактировать 编辑 編輯 編集 편집",
  "close schließen fermer cerrar fechar chiudi закрыть 关闭 關閉 閉じる 닫기",
  "add hinzufügen anlegen erstellen neu neuer neue neues ajouter añadir adicionar aggiungi добавить 添加 新增 追加 추가",
  "send senden envoyer enviar invia отправить 发送 送信 보내기",
  "next weiter suivant siguiente próximo avanti далее 下一页 下一步 次へ 다음",
  "settings einstellungen paramètres ajustes configurações impostazioni настройки 设置 設定 설정",
  "login anmelden connexion entrar accedi войти 登录 登入 ログイン 로그인",
  "logout abmelden déconnexion sair esci выйти 登出 ログアウト 로그아웃",
  "password passwort contraseña senha пароль 密码 密碼 パスワード 비밀번호",
];

/** The words of a row often mean the same, but too loosely to act on. */
export const RELATED = [
  "delete remove discard destroy clear × ✕ ✖",
  "close dismiss cancel abort exit x",
  "search find query",
  "submit send save confirm apply done go",
  "ok confirm yes",
  "accept allow consent got-it",
  "edit update rename",
  "next continue forward proceed",
  "previous back",
  "continue keep",
  "settings options configuration",
  "cart bag",
  "checkout pay buy purchase place-order",
  "signup join",
  "phone mobile",
  "username login user-id",
  "quantity amount number count",
  "hamburger dots kebab ellipsis more options actions menu",
  "upload attach browse import",
  "download export",
  "help support faq",
  "profile account avatar user",
  "like favorite favourite star heart bookmark",
  "notifications alerts",
  "copy duplicate clone",
  "home homepage dashboard",
  "comment message note reply",
  "dark light theme",
  "calendar date",
  "another more",
  "history log",
];

/** These do something that a query which lacks them has not asked for. */
export const CONTRARY =
  "delete remove trash erase discard destroy clear reset revoke close cancel disable deactivate reject decline not don never " +
  "loschen entfernen abbrechen nicht supprimer annuler eliminar excluir cancelar elimina annulla удалить отмена не " +
  "删除 刪除 取消 退出 关闭 削除 解除 キャンセル 삭제 취소";

/** These name what a control does, so they do not tell which row it is in. */
export const COMMANDS = `${CONTRARY} add edit view open save copy download archive approve`;

/**
 * What people call the elements of some roles.
 * @type {Record<string, string>}
 */
export const ROLE_NAMES = {
  alert: "alert error warning message notice",
  status: "status message notice",
  progressbar: "progress",
  searchbox: "search",
};

/**
 * What people call the parts of a page.
 * @type {Record<string, string>}
 */
export const PART_NAMES = {
  navigation: "nav navbar menu sidebar",
  menubar: "menu",
  tablist: "tabs",
  banner: "header",
  contentinfo: "footer",
  complementary: "sidebar",
};
