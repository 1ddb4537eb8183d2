"""The roles that a column can have, and the words that say what an unused column holds."""

from manchot.files.headings import Role, build_word_set

_COUNT_QUALIFIERS = "n num nb number nombre of de d count total unique daily"
_STATISTIC_QUALIFIERS = "reward gain score value revenue rating sample true arm of de du"

ARM = Role(
    "arm",
    "--arm",
    (
        "arm",
        "bras arm_name variant variante variant_name nom_de_la_variante variation variation_name action "
        "treatment traitement",
        "arm_id variant_id variation_id",
        "name nom item item_id article option choice choix version group groupe machine caption label "
        "libellé bucket condition",
        "model model_name modèle headline subject_line creative creative_name ad ad_name banner slogan offer "
        "offre design",
        "page landing_page title titre campaign campaign_name campagne ad_group ad_set_name",
    ),
    qualifiers="id key test ab experiment exp chosen selected assigned shown logged",
)
REWARD = Role(
    "reward",
    "--reward",
    (
        "reward",
        "récompense gain payoff outcome résultat",
        "click clicked clic conversion converted success succès purchase achat revenue revenu amount montant "
        "value valeur rating note score",
        "opened purchased correct converti cliqué acheté ouvert",
    ),
    qualifiers="is has did observed order sale purchase conversion de la commande usd eur ttc",
    is_numeric=True,
)
MEAN = Role(
    "mean",
    "--mean",
    ("mean", "moyenne moyen average avg mu espérance expected_reward"),
    qualifiers=_STATISTIC_QUALIFIERS,
    is_numeric=True,
)
RATE = Role(
    "rate",
    "--mean",
    (
        "rate",
        "taux ctr conversion_rate conv_rate click_rate click_through_rate success_rate taux_de_conversion "
        "taux_de_clic taux_de_succès",
        "probability probabilité proba prob p",
        "accuracy win_rate pass_rate open_rate taux_d_ouverture success_probability",
    ),
    is_numeric=True,
)
SD = Role(
    "sd",
    "--sd",
    ("sd", "std stdev stddev std_dev standard_deviation sigma écart_type"),
    qualifiers=_STATISTIC_QUALIFIERS,
    is_numeric=True,
)
TRIALS = Role(
    "trials",
    "--trials",
    (
        "trial",
        "essai pull tirage impression impr affichage view vue visitor visiteur visit visite sent envoi "
        "envoyé participant recipient destinataire exposure attempt sample_size",
        "n count total nombre effectif user utilisateur session",
        "delivered send sample page_view",
    ),
    qualifiers=f"{_COUNT_QUALIFIERS} email",
    is_numeric=True,
)
SUCCESSES = Role(
    "successes",
    "--successes",
    (
        "success",
        "succès réussite click clic conversion win purchase achat sale vente",
        "converted clicked completed order commande signup inscription open opened ouverture correct "
        "key_event",
    ),
    qualifiers=f"{_COUNT_QUALIFIERS} link website",
    is_numeric=True,
)
FAILURES = Role(
    "failures",
    "--trials",
    ("failure", "échec loss miss failed incorrect non_conversion not_converted non_converted no_click"),
    qualifiers=_COUNT_QUALIFIERS,
    is_numeric=True,
)
PROPENSITY = Role(
    "propensity",
    "--propensity",
    (
        "propensity",
        "propensity_score pscore propension score_de_propension action_prob action_probability "
        "logging_probability",
        "probability probabilité prob proba p chance",
    ),
    qualifiers="action arm bras variant logging logged log_policy behavior behaviour policy selection "
    "assignment affectation sampling chosen choice choix of de d du",
    is_numeric=True,
)
TIME = Role(
    "time",
    "--time",
    (
        "time",
        "timestamp horodatage at happened datetime",
        "date heure created_at",
        "ts day jour created occurred",
    ),
    qualifiers="event order purchase purchased sale transaction payment paid conversion converted "
    "created occurred happened date time at on utc unix epoch "
    "de d du la et commande achat vente paiement",
)
STATUS = Role("status", "", ("status",))

# Each set below describes an unused column whose heading holds one of its words.
IDENTIFIER_WORDS = build_word_set(
    "id uuid guid identifiant index idx unnamed row ligne rank rang seed key userid uid"
)
ROUND_HEADINGS = build_word_set(
    "id index round t tour step étape trial essai time temps timestamp horodatage date day jour week "
    "semaine month mois year année hour unit user visitor customer number numéro no run episode iteration "
    "fold question"
)
UNIT_HEADINGS = build_word_set(
    "unit unit_id user user_id uid visitor visitor_id customer customer_id client_id session_id email "
    "utilisateur visiteur client"
)
FREE_TEXT_WORDS = build_word_set(
    "prompt question query input output text answer response note comment commentaire remark remarque "
    "description url link email user visitor customer"
)
# Who saw an arm, and when. Unlike a `subject` or a `type`, it is never an attribute of the arm itself.
AUDIENCE_WORDS = build_word_set(
    "device appareil country pays region city ville browser navigateur os platform plateforme segment "
    "channel canal audience market gender sex sexe date day jour weekday week semaine month mois period "
    "période hour"
)
SEGMENT_WORDS = AUDIENCE_WORDS | build_word_set(
    "source medium language langue locale site location placement position slot category catégorie subject "
    "topic domain task dataset benchmark eval split difficulty plan tier type event"
)
MEASURE_WORDS = build_word_set(
    "age âge price prix cost coût spend spent budget revenue revenu income amount montant discount remise "
    "token length size latency duration durée time second ms year année zip feature context ctx count"
)
PERSONAL_DATE_WORDS = build_word_set(
    "birth birthday birthdate dob naissance signup sign registration registered inscription join joined "
    "member since install first expiry"
)
